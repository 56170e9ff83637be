// Trigonometric functions and their inverses.

// The usual result is computed first and then replaced, so that two calls on one angle share it.
#define UNLESS_LARGE(x, result, replacement) \
    if (is_large(x)) {                       \
        __weft_rarely();                     \
        result = replacement;                \
    }

static real minus_pi_times(real x, real k) { return fma(k, -PI_LOW, fma(k, -PI_MIDDLE, fma(k, -PI_HIGH, x))); }

// For |r| <= pi / 2. One polynomial over a half turn costs less than choosing between two over a quarter.
// Adding zero to the cube makes a sine of -0 come out as -0. Rounding could pass 1 at the crest, which the
// error bound allows and sqrt(1 - sin^2) does not.
static real sin_near_zero(real r) { return within(fma(fused(r, r * r, 0), sin_polynomial(r * r), r), -1, 1); }

// The sine of x + `lead` turns.
static real large_sin(real x, double lead) {
    Reduced reduced = reduce_large(x, 0.5, lead);
    return negate_if_odd(sin_near_zero(reduced.remainder), as_real(reduced.steps));
}

real EXPORT(sin)(real x) {
    real shifted = fma(x, INVERSE_PI, SHIFTER);
    real result = negate_if_odd(sin_near_zero(minus_pi_times(x, shifted - SHIFTER)), shifted);
    UNLESS_LARGE(x, result, large_sin(x, 0))
    return result;
}

real EXPORT(cos)(real x) {
    real shifted = fused(x, INVERSE_PI, 0.5f) + SHIFTER;
    real result = negate_if_odd(sin_near_zero(minus_pi_times(x, (shifted - SHIFTER) - 0.5f)), shifted);
    UNLESS_LARGE(x, result, large_sin(x, 0.25))
    return result;
}

// A sine and a cosine, both to be negated if `sign` is negative.
typedef struct {
    real sin;
    real cos;
    real sign;
} Direction;

// For an angle of some quarter turns and |r| <= pi / 4.
static Direction direction_at(word quarters, real r) {
    real square = r * r, sin_r = r * fused(square, sin_octant_polynomial(square), 1);
    real cos_r = fused(square, cos_octant_polynomial(square), 1), minus_sin_r = -sin_r;
    bool odd = (quarters & 1) != 0;
    return (Direction){odd ? cos_r : sin_r, odd ? minus_sin_r : cos_r, as_real(quarters << (SIGN_SHIFT - 1))};
}

// Half the shifter rounds to halves, so its low bits count quarter turns.
static Direction direction(real x) {
    real shifted = fma(x, INVERSE_PI, SHIFTER / 2);
    return direction_at(as_word(shifted), minus_pi_times(x, shifted - SHIFTER / 2));
}

static Direction large_direction(real x) {
    Reduced reduced = reduce_large(x, 0.25, 0);
    return direction_at(reduced.steps, reduced.remainder);
}

static real tangent(Direction of) { return of.sin / of.cos; }

// For a kernel that takes both the sine and the cosine. Alone each is slower than the one above, but the two share
// nearly all their instructions if their argument is the same.
real EXPORT(paired_sin)(real x) {
    Direction found = direction(x);
    real result = times_sign(found.sin, found.sign);
    UNLESS_LARGE(x, result, large_sin(x, 0))
    return result;
}

real EXPORT(paired_cos)(real x) {
    Direction found = direction(x);
    real result = times_sign(found.cos, found.sign);
    UNLESS_LARGE(x, result, large_sin(x, 0.25))
    return result;
}

real EXPORT(sincos)(real x, private real *cosine) {
    Direction found = direction(x);
    UNLESS_LARGE(x, found, large_direction(x))
    *cosine = times_sign(found.cos, found.sign);
    return times_sign(found.sin, found.sign);
}

real EXPORT(tan)(real x) {
    real result = tangent(direction(x));
    UNLESS_LARGE(x, result, tangent(large_direction(x)))
    return result;
}

// For |r| <= 1/2.
static real sinpi_near_zero(real r) { return r * sinpi_polynomial(r * r); }

// Exactly x minus the nearest even number.
static real within_a_turn(real x) { return fused(rint(0.5f * x), -2, x); }

static real sinpi_any(real x) {
    real turn = within_a_turn(x), r = at_most(fabs(turn), 1 - fabs(turn));
    return times_sign(sinpi_near_zero(r), r == 0 ? x : turn);
}

real EXPORT(sinpi)(real x) { return sinpi_any(x); }
real EXPORT(cospi)(real x) { return sinpi_near_zero(0.5f - fabs(within_a_turn(x))); }

real EXPORT(tanpi)(real x) {
    real turn = within_a_turn(fabs(x)), quarters = rint(2 * turn), r = fused(quarters, -0.5f, turn);
    // The sign of a zero or a pole is the one just before it at 1/2 and 1, and just after it at 0 and 3/2.
    bool is_from_below = r == 0 && (turn == 0.5f || fabs(turn) == 1);
    real near_zero = is_from_below ? -0.0f : fma(r, PI, r * tanpi_polynomial(r * r)), near_pole = -1 / near_zero;
    return times_sign(fabs(quarters) == 1 ? near_pole : near_zero, x);
}

// The inverse functions measure in any unit, given one radian and a right angle in it.
#define RADIANS 1, PI / 2
#define HALF_TURNS INVERSE_PI, 0.5f

// asin(size) up to 1/2, and acos(size) / 2 above it.
static real half_arc(real size) {
    bool upper = size > 0.5f;
    real lower_square = size * size, upper_square = fused(size, -0.5f, 0.5f), root = sqrt(upper_square);
    real square = upper ? upper_square : lower_square, s = upper ? root : size;
    return fma(s * square, asin_polynomial(square), s);
}

static real arc_sine(real x, real radian, real right_angle) {
    real arc = half_arc(fabs(x)), lower = arc * radian, upper = fma(arc, -2 * radian, right_angle);
    return times_sign(fabs(x) > 0.5f ? upper : lower, x);
}

static real arc_cosine(real x, real radian, real right_angle) {
    real arc = times_sign(half_arc(fabs(x)), x), end = x < 0 ? 2 * right_angle : 0;
    bool upper = fabs(x) > 0.5f;
    return fma(arc, upper ? 2 * radian : -radian, upper ? end : right_angle);
}

// atan(y / x) for two magnitudes.
static real first_quadrant(real y, real x, real radian, real right_angle) {
    bool steep = y > x;
    real slope = (steep ? x : y) / (steep ? y : x), square = slope * slope;
    real arc = fma(slope * square, atan_polynomial(square), slope);
    real rounded_up_by = right_angle == PI / 2 ? (PI - PI_HIGH - PI_MIDDLE) / 2 : 0;
    real lower = arc * radian, upper = right_angle - fma(arc, radian, rounded_up_by);
    return steep ? upper : lower;
}

static real arc_tangent2(real y, real x, real radian, real right_angle) {
    real arc = first_quadrant(fabs(y), fabs(x), radian, right_angle), diagonal = y == 0 ? 0 : right_angle / 2;
    arc = fabs(y) == fabs(x) ? diagonal : arc;
    real mirrored = 2 * right_angle - arc;
    return times_sign((as_word(x) & SIGN_MASK) != 0 ? mirrored : arc, y);
}

real EXPORT(asin)(real x) { return arc_sine(x, RADIANS); }
real EXPORT(acos)(real x) { return arc_cosine(x, RADIANS); }
real EXPORT(atan)(real x) { return times_sign(first_quadrant(fabs(x), 1, RADIANS), x); }
real EXPORT(atan2)(real y, real x) { return arc_tangent2(y, x, RADIANS); }
real EXPORT(asinpi)(real x) { return arc_sine(x, HALF_TURNS); }
real EXPORT(acospi)(real x) { return arc_cosine(x, HALF_TURNS); }
real EXPORT(atanpi)(real x) { return times_sign(first_quadrant(fabs(x), 1, HALF_TURNS), x); }
real EXPORT(atan2pi)(real y, real x) { return arc_tangent2(y, x, HALF_TURNS); }
