// Each expansion is shown as the message of an assertion.
#define TEXT(...) #__VA_ARGS__
#define SHOW(...) _Static_assert(0, TEXT(__VA_ARGS__));
#define self self + other
#define other self * 2
#define call(x) x * tail
#define tail(x) call(x)
#define apply(f) f(1)
SHOW(self | call(2)(9) | apply(apply) | call)

#define TEXT(...) #__VA_ARGS__
#define SHOW(...) _Static_assert(0, TEXT(__VA_ARGS__));
#define join(a, b, c) a ## b ## c
#define one 1
SHOW(join(one, , 2) join(, , ) join(<, <, =) join(x y, z, w v) TEXT( "a\n"   'b' one))

#define TEXT(...) #__VA_ARGS__
#define SHOW(...) _Static_assert(0, TEXT(__VA_ARGS__));
#define gnu(first, rest...) f(first, ##rest)
#define optional(first, ...) g(first __VA_OPT__(, first##0, __VA_ARGS__))
SHOW(gnu(1) gnu(1, 2, 3) optional(1) optional(1, (2, 3)) __LINE__ __COUNTER__ __COUNTER__ __OPENCL_C_VERSION__)

// options: -DA -D B=2 -DC(x)=x+1 -UA
#if defined A || -1 < 0u || (0 && 1 / 0) || C(B) != 3 || undefined || 'a' != 97
#error wrong
#elif 0
' not closed
#  if 1
#  else
#  endif
#else
#line 70 "other.cl"
#error right
#endif

#define pair(a, b) a b
pair(1)

#define glue(a, b) a ## b
glue(x, +)

#if 1
#else
#else

#ifdef X

#include "absent.h"

/* not closed
