// Single elements of any type. Narrow floats are converted from their row in the type table.

#include "base/element.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are read as little-endian");

uint64_t element_bits(tenon_type type, const void *element) {
    uint64_t bits = 0;
    memcpy(&bits, element, type_bytes(type));
    int spare = 64 - 8 * type_bytes(type);
    return type_is_signed(type) ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits;
}

void element_set_bits(tenon_type type, void *element, uint64_t bits) {
    memcpy(element, &bits, type_bytes(type));
}

int64_t element_index(tenon_type type, const void *element) {
    uint64_t bits = element_bits(type, element);
    return type_is_signed(type) ? (int64_t)bits : (int64_t)MIN(bits, (uint64_t)INT64_MAX);
}

typedef struct FloatFormat {
    int mantissa_bits, bias;
    uint64_t sign, infinity;
} FloatFormat;

static FloatFormat float_format(tenon_type type) {
    int exponent_bits = tenon_type_describe(type)->exponent_bits;
    int mantissa_bits = 8 * type_bytes(type) - 1 - exponent_bits;
    uint64_t sign = UINT64_C(1) << (exponent_bits + mantissa_bits);
    return (FloatFormat){mantissa_bits, (1 << exponent_bits) / 2 - 1, sign,
                         sign - (UINT64_C(1) << mantissa_bits)};
}

static double widen(FloatFormat format, uint64_t bits) {
    uint64_t magnitude = bits & (format.sign - 1);
    double value = magnitude == format.infinity ? INFINITY : NAN;
    if (magnitude < format.infinity) {
        // Subnormals have the scale of exponent 1, without its leading bit.
        int exponent = MAX((int)(magnitude >> format.mantissa_bits), 1);
        uint64_t significand = magnitude - ((uint64_t)(exponent - 1) << format.mantissa_bits);
        value = ldexp((double)significand, exponent - format.bias - format.mantissa_bits);
    }
    return bits & format.sign ? -value : value;
}

static uint64_t narrow(FloatFormat format, double value) {
    uint64_t sign = signbit(value) ? format.sign : 0;
    if (isnan(value))
        return sign | format.infinity | UINT64_C(1) << (format.mantissa_bits - 1);
    if (isinf(value) || value == 0)
        return sign | (value == 0 ? 0 : format.infinity);
    int exponent = MAX(ilogb(value) + format.bias, 1);
    double significand =
        nearbyint(ldexp(fabs(value), format.mantissa_bits + format.bias - exponent));
    // A significand that rounds up to the next power of two carries into the exponent.
    uint64_t magnitude = ((uint64_t)(exponent - 1) << format.mantissa_bits) + (uint64_t)significand;
    return sign | MIN(magnitude, format.infinity);
}

double tenon_element_get(tenon_type type, const void *element) {
    if (type == TENON_F32) {
        float single;
        memcpy(&single, element, sizeof single);
        return single;
    }
    if (type == TENON_F64) {
        double value;
        memcpy(&value, element, sizeof value);
        return value;
    }
    uint64_t bits = element_bits(type, element);
    if (type_is_float(type))
        return widen(float_format(type), bits);
    return type_is_signed(type) ? (double)(int64_t)bits : (double)bits;
}

static uint64_t largest_integer(tenon_type type) {
    return UINT64_MAX >> (64 - 8 * type_bytes(type) + type_is_signed(type));
}

static uint64_t saturate(tenon_type type, double value) {
    uint64_t largest = largest_integer(type);
    if (value >= (double)largest)
        return largest;
    if (!type_is_signed(type))
        return value > 0 ? (uint64_t)value : 0;
    if (value <= -(double)largest - 1)
        return ~largest;
    return isnan(value) ? 0 : (uint64_t)(int64_t)value;
}

void tenon_element_set(tenon_type type, void *element, double value) {
    if (type == TENON_F32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else if (type == TENON_F64)
        memcpy(element, &value, sizeof value);
    else if (type_is_float(type))
        element_set_bits(type, element, narrow(float_format(type), value));
    else if (type_is_integer(type))
        element_set_bits(type, element, saturate(type, value));
    else
        element_set_bits(type, element, value != 0);
}

// The embedder's locale may write its decimal point as a comma.
static locale_t enter_c_locale(void) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return plain ? uselocale(plain) : (locale_t)0;
}

static void leave_c_locale(locale_t previous) {
    if (previous)
        freelocale(uselocale(previous));
}

// "nan", "-nan", or with the bits of the mantissa: "nan(0x1)".
static bool parse_nan(tenon_type type, const char *text, void *element) {
    FloatFormat format = float_format(type);
    uint64_t quiet = UINT64_C(1) << (format.mantissa_bits - 1);
    uint64_t payload = quiet;
    const char *rest = text + (*text == '-') + 3;
    if (*rest == '(') {
        char *end;
        payload = strtoull(rest + 1, &end, 16);
        if (*end != ')' || payload == 0 || payload >= 2 * quiet)
            return false;
        rest = end + 1;
    }
    element_set_bits(type, element, (*text == '-' ? format.sign : 0) | format.infinity | payload);
    return *rest == '\0';
}

static bool parse_float(tenon_type type, const char *text, void *element) {
    if (strncmp(text + (*text == '-'), "nan", 3) == 0)
        return parse_nan(type, text, element);
    char *end;
    locale_t previous = enter_c_locale();
    double value = type == TENON_F32 ? strtof(text, &end) : strtod(text, &end);
    leave_c_locale(previous);
    tenon_element_set(type, element, value);
    return end != text && *end == '\0';
}

static bool parse_integer(tenon_type type, const char *text, void *element) {
    bool negative = *text == '-';
    const char *digits = text + negative;
    if (*digits < '0' || *digits > '9')
        return false;
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, 10);
    uint64_t limit = type == TENON_PRED ? 1 : largest_integer(type);
    if (negative)
        limit = type_is_signed(type) ? limit + 1 : 0;
    element_set_bits(type, element, negative ? -magnitude : magnitude);
    return errno == 0 && *end == '\0' && magnitude <= limit;
}

bool element_parse(tenon_type type, const char *text, void *element) {
    if (type == TENON_PRED && (strcmp(text, "true") == 0 || strcmp(text, "false") == 0))
        return parse_integer(type, *text == 't' ? "1" : "0", element);
    return (type_is_float(type) ? parse_float : parse_integer)(type, text, element);
}

static void label_nan(tenon_label *label, FloatFormat format, uint64_t bits) {
    uint64_t quiet = UINT64_C(1) << (format.mantissa_bits - 1);
    uint64_t payload = bits & (2 * quiet - 1);
    const char *sign = bits & format.sign ? "-" : "";
    if (payload == quiet)
        snprintf(label->text, sizeof label->text, "%snan", sign);
    else
        snprintf(label->text, sizeof label->text, "%snan(0x%" PRIx64 ")", sign, payload);
}

// The fewest digits that read back as the same bits, with no exponent on everyday whole numbers.
static void label_number(tenon_label *label, tenon_type type, double value, uint64_t bits) {
    locale_t previous = enter_c_locale();
    double size = fabs(value);
    for (int digits = size >= 1 && size < 1e6 ? (int)log10(size) + 1 : 1; digits <= 17; digits++) {
        snprintf(label->text, sizeof label->text, "%.*g", digits, value);
        uint64_t again = 0;
        if (parse_float(type, label->text, &again) && again == bits)
            break;
    }
    leave_c_locale(previous);
}

tenon_label tenon_element_label(tenon_type type, const void *element) {
    tenon_label label;
    uint64_t bits = element_bits(type, element);
    double value = tenon_element_get(type, element);
    if (isnan(value))
        label_nan(&label, float_format(type), bits);
    else if (type_is_float(type))
        label_number(&label, type, value, bits);
    else if (type_is_signed(type))
        snprintf(label.text, sizeof label.text, "%" PRId64, (int64_t)bits);
    else if (type_is_integer(type))
        snprintf(label.text, sizeof label.text, "%" PRIu64, bits);
    else
        snprintf(label.text, sizeof label.text, "%s", bits ? "true" : "false");
    return label;
}
