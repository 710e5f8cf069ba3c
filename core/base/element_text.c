// Single elements as text, in HLO's spelling.

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/element.h"
#include "base/float_format.h"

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
    element_set_bits(type, element,
                     (*text == '-' ? format.sign : 0) | (format.largest + 1) | payload);
    return *rest == '\0';
}

static bool parse_float(tenon_type type, const char *text, void *element) {
    if (float_format(type).specials == TENON_SPECIALS_IEEE &&
        strncmp(text + (*text == '-'), "nan", 3) == 0)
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
    uint64_t limit = largest_integer(type);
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
    uint64_t payload = bits & ((UINT64_C(1) << format.mantissa_bits) - 1);
    const char *sign = bits & format.sign ? "-" : "";
    if ((bits | format.sign) == (format.nan | format.sign))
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

static tenon_label label_complex(tenon_type type, const char *element) {
    tenon_type part = tenon_type_of_part(type);
    tenon_label label;
    snprintf(label.text, sizeof label.text, "(%.100s, %.100s)",
             tenon_element_label(part, element).text,
             tenon_element_label(part, element + type_bytes(part)).text);
    return label;
}

tenon_label tenon_element_label(tenon_type type, const void *element) {
    if (type_is_complex(type))
        return label_complex(type, element);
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
