// Small vectors and scalar functions. Both the host compiler and NVRTC compile the .cuh files, which include
// nothing but each other, because NVRTC has no standard library.
#pragma once

#ifdef __CUDACC_RTC__
#define DRRKIT_SHARED __device__ __forceinline__
#define DRRKIT_INLINE DRRKIT_SHARED
#define DRRKIT_UNROLL(count) _Pragma(DRRKIT_QUOTE(unroll count))
#define DRRKIT_QUOTE(text) #text
#define DRRKIT_VECTORISE _Pragma("unroll")
#else
#include <bit>
#include <cmath>
#define DRRKIT_SHARED inline
// For a function that works out more than most of its callers use.
#define DRRKIT_INLINE inline __attribute__((always_inline))
#define DRRKIT_UNROLL(count)
// GCC would unroll a short loop whole, and then not vectorise it.
#define DRRKIT_VECTORISE _Pragma("GCC unroll 1")
#endif

/// Makes a struct a task that Queue can launch. Its kernel is compiled from this header, those that are named
/// here for its template arguments, and all that they include.
#define DRRKIT_TASK(...) static constexpr const char* kHeaders[] = {__FILE__, __VA_ARGS__}

namespace drrkit::kernels {

using Index = long long;

#ifdef __CUDACC_RTC__
constexpr bool kIsGpu = true;
#else
constexpr bool kIsGpu = false;
#endif

// Neither compiler fuses a * b + c by itself (--fmad=false, -ffp-contract=off); only mad() does. So a
// function gives the same bits in every kernel that inlines it, and a kernel and its transpose agree on
// each ray's axis even at exactly 45 degrees.
#ifdef __CUDACC_RTC__
template <typename T>
DRRKIT_SHARED T mad(T a, T b, T c) {
  return fma(a, b, c);
}
/// 1 / x, to two units in the last place.
DRRKIT_SHARED float quick_inverse(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}
/// These two are within 1e-6, from -pi to pi.
DRRKIT_SHARED float quick_sin(float x) {
  return __sinf(x);
}
DRRKIT_SHARED float quick_cos(float x) {
  return __cosf(x);
}
/// Within 4e-7 from 0.5 to 2, and three units in the last place elsewhere.
DRRKIT_SHARED float quick_log(float x) {
  return __logf(x);
}
DRRKIT_SHARED unsigned bits_of(float x) {
  return __float_as_uint(x);
}
DRRKIT_SHARED float float_of(unsigned bits) {
  return __uint_as_float(bits);
}
DRRKIT_SHARED unsigned long long bits_of(double x) {
  return __double_as_longlong(x);
}
DRRKIT_SHARED double double_of(unsigned long long bits) {
  return __longlong_as_double(bits);
}
#else
using std::abs, std::ceil, std::cos, std::exp, std::expm1, std::floor, std::fma, std::log, std::log1p,
    std::sin, std::sqrt;
template <typename T>
T mad(T a, T b, T c) {
  return a * b + c;
}
inline float quick_inverse(float x) {
  return 1 / x;
}
inline float quick_sin(float x) {
  return sin(x);
}
inline float quick_cos(float x) {
  return cos(x);
}
inline float quick_log(float x) {
  return log(x);
}
inline unsigned bits_of(float x) {
  return std::bit_cast<unsigned>(x);
}
inline float float_of(unsigned bits) {
  return std::bit_cast<float>(bits);
}
inline unsigned long long bits_of(double x) {
  return std::bit_cast<unsigned long long>(x);
}
inline double double_of(unsigned long long bits) {
  return std::bit_cast<double>(bits);
}
#endif

DRRKIT_SHARED double quick_inverse(double x) {
  return 1 / x;
}

DRRKIT_SHARED float not_a_number() {
  return float_of(0x7fc00000U);
}

template <typename T>
DRRKIT_SHARED bool is_finite(T x) {
  return x * 0 == 0;
}

/// The smaller and the larger of two values; `a` if `b` is NaN.
/// Adding this and taking it away rounds to a whole number, at four times the rate of floorf on a GPU.
constexpr float kRoundToWhole = 0x1.8p23F;

template <typename T>
DRRKIT_SHARED T smaller(T a, T b) {
  return b < a ? b : a;
}
template <typename T>
DRRKIT_SHARED T larger(T a, T b) {
  return b > a ? b : a;
}

/// `x`, kept to a bound that is not NaN; a NaN becomes the bound. On a GPU each is one instruction, where
/// those above are two.
template <typename T>
DRRKIT_SHARED T at_least(T low, T x) {
  return larger(low, x);
}
template <typename T>
DRRKIT_SHARED T at_most(T high, T x) {
  return smaller(high, x);
}
/// For an `x` that is at most 1. A GPU does this as part of the addition that gives `x`.
template <typename T>
DRRKIT_SHARED T positive_part(T x) {
  return larger(T(0), x);
}
#ifdef __CUDACC_RTC__
DRRKIT_SHARED float at_least(float low, float x) {
  return fmaxf(low, x);
}
DRRKIT_SHARED float at_most(float high, float x) {
  return fminf(high, x);
}
DRRKIT_SHARED float positive_part(float x) {
  return __saturatef(x);
}
#endif

/// NaN becomes `low`.
template <typename T>
DRRKIT_SHARED T clamp(T x, T low, T high) {
  return at_most(high, at_least(low, x));
}

/// The nearest int towards zero that there is, as a GPU's conversion gives it.
template <typename T>
DRRKIT_SHARED int saturated(T x) {
#ifndef __CUDACC_RTC__
  x = clamp(x, T(-2e9), T(2e9));
#endif
  return static_cast<int>(x);
}

template <typename T>
struct Vec3 {
  T x, y, z;

  // Selected, not indexed: an index known only at run time would move the vector out of registers.
  DRRKIT_SHARED T operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  DRRKIT_SHARED Vec3 operator+(const Vec3& v) const { return {x + v.x, y + v.y, z + v.z}; }
  DRRKIT_SHARED Vec3 operator-(const Vec3& v) const { return {x - v.x, y - v.y, z - v.z}; }
  DRRKIT_SHARED Vec3 operator*(T s) const { return {x * s, y * s, z * s}; }
  template <typename U>
  DRRKIT_SHARED Vec3<U> as() const {
    return {static_cast<U>(x), static_cast<U>(y), static_cast<U>(z)};
  }
};

template <typename T>
DRRKIT_SHARED Vec3<T> mad(const Vec3<T>& a, T s, const Vec3<T>& b) {
  return {mad(a.x, s, b.x), mad(a.y, s, b.y), mad(a.z, s, b.z)};
}

template <typename T>
DRRKIT_SHARED Vec3<T> absolute(const Vec3<T>& v) {
  return {abs(v.x), abs(v.y), abs(v.z)};
}

template <typename T>
DRRKIT_SHARED T dot(const Vec3<T>& a, const Vec3<T>& b) {
  return mad(a.x, b.x, mad(a.y, b.y, a.z * b.z));
}

template <typename T>
DRRKIT_SHARED Vec3<T> cross(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// The axis along which `direction` moves fastest. A tie goes to the lower one.
template <typename T>
DRRKIT_SHARED int main_axis(const Vec3<T>& direction) {
  const T x = abs(direction.x), y = abs(direction.y), z = abs(direction.z);
  return x >= y && x >= z ? 0 : y >= z ? 1 : 2;
}

/// A 3x3 matrix, as its columns.
template <typename T>
struct Mat3 {
  Vec3<T> x, y, z;

  DRRKIT_SHARED Vec3<T> column(int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  DRRKIT_INLINE Vec3<T> operator*(const Vec3<T>& v) const { return mad(x, v.x, mad(y, v.y, z * v.z)); }
  DRRKIT_SHARED Mat3 operator*(const Mat3& m) const { return {*this * m.x, *this * m.y, *this * m.z}; }
  DRRKIT_SHARED Mat3 operator*(T s) const { return {x * s, y * s, z * s}; }
  DRRKIT_SHARED Mat3 operator+(const Mat3& m) const { return {x + m.x, y + m.y, z + m.z}; }
  DRRKIT_SHARED Mat3 transposed() const { return {{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}}; }
  DRRKIT_SHARED T determinant() const { return dot(x, cross(y, z)); }
  DRRKIT_SHARED Mat3 inverse() const {
    return Mat3{cross(y, z), cross(z, x), cross(x, y)}.transposed() * (1 / determinant());
  }
  template <typename U>
  DRRKIT_SHARED Mat3<U> as() const {
    return {x.template as<U>(), y.template as<U>(), z.template as<U>()};
  }
};

/// a b^T
template <typename T>
DRRKIT_SHARED Mat3<T> outer(const Vec3<T>& a, const Vec3<T>& b) {
  return {a * b.x, a * b.y, a * b.z};
}

/// The top three rows of a 4x4 matrix.
template <typename T>
struct Affine {
  Mat3<T> linear;
  Vec3<T> offset;

  DRRKIT_SHARED Vec3<T> operator*(const Vec3<T>& point) const { return linear * point + offset; }
  DRRKIT_SHARED Affine operator*(const Affine& m) const { return {linear * m.linear, *this * m.offset}; }
  template <typename U>
  DRRKIT_SHARED Affine<U> as() const {
    return {linear.template as<U>(), offset.template as<U>()};
  }
};

template <typename T>
DRRKIT_SHARED Affine<T> inverse_of(const Affine<T>& m) {
  const Mat3<T> linear = m.linear.inverse();
  return {linear, linear * m.offset * T(-1)};
}

}  // namespace drrkit::kernels
