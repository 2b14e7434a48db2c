// Oarlock's loops and reductions, for C++11 or later in R. See ?oarlock::parallel_for.
//
// A body runs on several threads at once, so it must not call R, nor make, copy or destroy an
// object of cpp11 or Rcpp. It reads and writes R's vectors through views that are made beforehand.
#ifndef OARLOCK_H
#define OARLOCK_H

// Which of them wraps the user's function decides how an interrupt gets back to R.
#if !defined(RCPP_VERSION) && __has_include(<cpp11.hpp>)
#include <cpp11.hpp>
#define OARLOCK_PASS_INTERRUPT cpp11::check_user_interrupt
#define OARLOCK_PROTECT cpp11::unwind_protect
#else
#include <Rcpp.h>
#define OARLOCK_PASS_INTERRUPT Rcpp::checkUserInterrupt
#define OARLOCK_PROTECT(code) (code)()
#endif

#include <R_ext/Rdynload.h>

#include <atomic>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "oarlock/r_calls.h"

namespace oarlock {
namespace r {

/// The elements of a vector or matrix, where R has them. `T` is `double`, `int` (also for a logical
/// vector), `Rcomplex` or `Rbyte`. It is `const` to read an argument; write only to a vector that
/// you have just made. Indices count from 0, and are not checked. The vector must outlive the view.
template <class T>
class View {
 public:
  /// Throws std::invalid_argument if the elements are of another type, since to convert is to copy.
  explicit View(SEXP vector)
      : size_(static_cast<std::size_t>(Rf_xlength(vector))), rows_(size_), columns_(1) {
    using Plain = typename std::remove_const<T>::type;
    const SEXPTYPE type = TYPEOF(vector) == LGLSXP ? INTSXP : TYPEOF(vector);
    const SEXPTYPE wanted = type_of(static_cast<Plain*>(nullptr));
    if (type != wanted) {
      throw std::invalid_argument(std::string("expected a vector of type ") + Rf_type2char(wanted) +
                                  ", not " + Rf_type2char(TYPEOF(vector)));
    }
    OARLOCK_PROTECT([&] { point(vector, data_); });
    if (Rf_isMatrix(vector)) {
      rows_ = static_cast<std::size_t>(Rf_nrows(vector));
      columns_ = static_cast<std::size_t>(Rf_ncols(vector));
    }
  }

  std::size_t size() const { return size_; }
  /// A vector is one column.
  std::size_t nrow() const { return rows_; }
  std::size_t ncol() const { return columns_; }

  T& operator[](std::size_t index) const { return data_[index]; }
  T& operator()(std::size_t row, std::size_t column) const { return data_[column * rows_ + row]; }
  /// Its nrow() elements follow each other.
  T* column(std::size_t number) const { return data_ + number * rows_; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }

 private:
  static SEXPTYPE type_of(double*) { return REALSXP; }
  static SEXPTYPE type_of(int*) { return INTSXP; }
  static SEXPTYPE type_of(Rcomplex*) { return CPLXSXP; }
  static SEXPTYPE type_of(Rbyte*) { return RAWSXP; }

  template <class U>
  static void point(SEXP vector, const U*& data) {
    data = static_cast<const U*>(DATAPTR_RO(vector));
  }
  static void point(SEXP vector, double*& data) { data = REAL(vector); }
  static void point(SEXP vector, int*& data) { data = INTEGER(vector); }
  static void point(SEXP vector, Rcomplex*& data) { data = COMPLEX(vector); }
  static void point(SEXP vector, Rbyte*& data) { data = RAW(vector); }

  T* data_ = nullptr;
  std::size_t size_;
  std::size_t rows_;
  std::size_t columns_;
};

namespace detail {

using Entry = OarlockStatus (*)(OarlockLoop*);

/// The first call, which is on R's thread, loads the package.
inline Entry entry() {
  static Entry found = nullptr;
  const auto load = [](void*) {
    R_FindNamespace(PROTECT(Rf_mkString("oarlock")));
    UNPROTECT(1);
    found = reinterpret_cast<Entry>(
        reinterpret_cast<void (*)()>(R_GetCCallable("oarlock", OARLOCK_R_ENTRY)));
  };
  if (found == nullptr && !R_ToplevelExec(load, nullptr))
    throw std::runtime_error("cannot load the package oarlock");
  return found;
}

/// Keeps the first exception from any thread, so that none crosses the C interface.
class Call {
 public:
  template <class Work>
  int guard(const Work& work) noexcept {
    try {
      work();
      return 1;
    } catch (...) {
      if (!has_failed_.exchange(true)) failure_ = std::current_exception();
      return 0;
    }
  }

  template <class Count>
  void run(OarlockLoop& loop, Count count) {
    static_assert(std::is_integral<Count>::value, "a loop's count is an integer");
    if (count <= 0) return;
    loop.count = static_cast<std::size_t>(count);
    // Only the outermost loop is on R's thread, and is told of an interrupt.
    const OarlockStatus status = entry()(&loop);
    if (status == oarlock_body_failed) std::rethrow_exception(failure_);
    if (status == oarlock_interrupted) OARLOCK_PASS_INTERRUPT();
    if (status != oarlock_done) throw std::runtime_error(loop.message);
  }

 private:
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
};

template <class Body>
auto run_some(const Body& body, std::size_t first, std::size_t last, int)
    -> decltype(void(body(first, last))) {
  body(first, last);
}

template <class Body>
void run_some(const Body& body, std::size_t first, std::size_t last, long) {
  for (std::size_t index = first; index < last; ++index) {
    body(index);
  }
}

template <class Body, class T>
auto takes_copy(int)
    -> decltype(void(std::declval<const Body&>()(std::size_t(), std::declval<T>())),
                std::true_type());

template <class Body, class T>
std::false_type takes_copy(long);

template <class Body, class Combine, class T>
auto add_one(const Body& body, const Combine&, std::size_t index, T& total, int)
    -> decltype(void(body(index, total))) {
  static_assert(
      std::is_void<decltype(body(index, total))>::value && !decltype(takes_copy<Body, T>(0))::value,
      "a body with two parameters takes (size_t index, T& partial), and returns nothing");
  body(index, total);
}

template <class Body, class Combine, class T>
void add_one(const Body& body, const Combine& combine, std::size_t index, T& total, long) {
  using Value = typename std::decay<decltype(body(index))>::type;
  constexpr bool is_real = std::is_floating_point<T>::value;
  constexpr bool loses_digits =
      std::is_floating_point<Value>::value == is_real ? sizeof(Value) > sizeof(T) : !is_real;
  static_assert(!(std::is_arithmetic<T>::value && std::is_arithmetic<Value>::value && loses_digits),
                "the identity's type is narrower than the body's; write 0.0 or 0L, not 0");
  total = combine(std::move(total), body(index));
}

}  // namespace detail

/// Calls `body(index)` for each index from 0 to below `count`, or `body(first, last)` for runs that
/// cover them. The first exception ends the loop, and is thrown again here.
template <class Count, class Body>
void parallel_for(Count count, const Body& body) {
  struct Data {
    const Body& body;
    detail::Call call;
  } data{body, {}};
  OarlockLoop loop{};
  loop.data = &data;
  loop.run = [](void* erased, std::size_t first, std::size_t last, void*) {
    Data& own = *static_cast<Data*>(erased);
    return own.call.guard([&] { detail::run_some(own.body, first, last, 0); });
  };
  data.call.run(loop, count);
}

/// Combines a value for each index. Either `body(index)` returns it, or `body(index, T& partial)`
/// adds it to a partial result. Each of those starts as a copy of `identity`, which the associative
/// `combine(T, T)` must leave without effect. The result is the same on any number of threads.
template <class Count, class T, class Body, class Combine = std::plus<T>>
T parallel_reduce(Count count, const T& identity, const Body& body,
                  const Combine& combine = Combine()) {
  struct Data {
    const T& identity;
    const Body& body;
    const Combine& combine;
    detail::Call call;
  } data{identity, body, combine, {}};
  OarlockLoop loop{};
  loop.data = &data;
  loop.run = [](void* erased, std::size_t first, std::size_t last, void* partial) {
    Data& own = *static_cast<Data*>(erased);
    return own.call.guard([&] {
      // A local, which the body's own stores cannot alias, stays in a register.
      T total = std::move(*static_cast<T*>(partial));
      for (std::size_t index = first; index < last; ++index) {
        detail::add_one(own.body, own.combine, index, total, 0);
      }
      *static_cast<T*>(partial) = std::move(total);
    });
  };
  loop.start = [](void* erased) {
    Data& own = *static_cast<Data*>(erased);
    void* partial = nullptr;
    own.call.guard([&] { partial = new T(own.identity); });
    return partial;
  };
  loop.merge = [](void* erased, void* left, void* right) {
    Data& own = *static_cast<Data*>(erased);
    T& total = *static_cast<T*>(left);
    return own.call.guard(
        [&] { total = own.combine(std::move(total), std::move(*static_cast<T*>(right))); });
  };
  loop.destroy = [](void* partial) { delete static_cast<T*>(partial); };
  data.call.run(loop, count);
  const std::unique_ptr<T> result(static_cast<T*>(loop.result));
  if (!result) return identity;
  return std::move(*result);
}

}  // namespace r
}  // namespace oarlock

#undef OARLOCK_PASS_INTERRUPT
#undef OARLOCK_PROTECT
#endif
