// Pieces of StableHLO text, for the tests that write it.

#ifndef TENON_TESTS_STABLEHLO_H
#define TENON_TESTS_STABLEHLO_H

// A function of one argument %x, which returns %r. Its body starts on line 2.
#define MAIN(in, out, body) \
    "func.func @main(%x: " in ") -> " out " {\n" body "\nreturn %r : " out "\n}\n"
#define I "tensor<i32>"
#define I3 "tensor<3xi32>"
#define F2 "tensor<2xf32>"
#define F22 "tensor<2x2xf32>"
#define P "tensor<i1>"

#endif
