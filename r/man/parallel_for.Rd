\name{parallel_for}
\alias{parallel_for}
\alias{parallel_reduce}
\title{Loops and reductions in your own C++}
\description{
The header \file{oarlock.h} runs a loop on \code{\link{available_cores}()} threads, on R's own
memory. It needs only C++11, no linker flags and no grain size: idle threads take work from busy
ones.

\preformatted{oarlock::r::View<const double> x(matrix);   // x[i], x(row, column), x.nrow()
oarlock::r::View<double> out(fresh_vector);

oarlock::r::parallel_for(n, [&](size_t i) { out[i] = ...; });
oarlock::r::parallel_for(n, [&](size_t first, size_t last) { ... });
oarlock::r::parallel_reduce(n, 0.0, [&](size_t i) { return x[i]; });
oarlock::r::parallel_reduce(n, identity, [&](size_t i, T& partial) { ... }, combine);
}
}
\section{Compiling}{
For \code{cpp11::cpp_source}, put \code{[[cpp11::linking_to("oarlock")]]} on a line of its own. For
\code{Rcpp::sourceCpp}, write \code{// [[Rcpp::depends(oarlock)]]}, and include \file{Rcpp.h}
first. A package lists \pkg{oarlock} under \code{LinkingTo} and \code{Imports}, beside \pkg{cpp11}
or \pkg{Rcpp}.
}
\section{Rules}{
A body must not call R, nor make, copy or destroy an object of \pkg{cpp11} or \pkg{Rcpp}. Make views
before the loop; their indices count from 0. A view never copies, so a vector of another type is an
error. A view of a \code{\link{big_array}} is a mapping of its file.

To fail, throw a standard exception such as \code{std::runtime_error}, and do not call \code{stop}.
The first exception ends the loop and becomes an R error. Ctrl-C ends it once the running indices
have ended.

A reduction gives the same result, to the last bit, on any number of threads. Loops may be nested.
Under \code{mclapply}, each worker runs its loops on its own thread.
}
\examples{
\donttest{
if (requireNamespace("Rcpp", quietly = TRUE)) {
  Rcpp::sourceCpp(code = '
    // [[Rcpp::depends(oarlock)]]
    #include <Rcpp.h>
    #include <oarlock.h>

    // [[Rcpp::export]]
    double sum_of_squares(SEXP values) {
      const oarlock::r::View<const double> x(values);
      return oarlock::r::parallel_reduce(x.size(), 0.0, [&](size_t i) { return x[i] * x[i]; });
    }')
  sum_of_squares(rnorm(1e6))
}
}
}
