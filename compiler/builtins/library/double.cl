// The math functions for double.

#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define DOUBLE
typedef double real;
typedef ulong word;

#define SUFFIXED(name) name##_f64
#define BY_PRECISION(single, wide) (wide)
#define as_real as_double
#define as_word as_ulong

#include "math/coefficients_f64.h"
#include "math/all.h"
