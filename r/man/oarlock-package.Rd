\name{oarlock-package}
\alias{oarlock}
\alias{oarlock-package}
\docType{package}
\title{Shared arrays, native loops and graphs larger than memory}
\description{
\code{\link{share}} and \code{\link{big_array}} give workers data without copies.
\link{parallel_for} runs your own C++ on all cores. \code{\link{graph}}, its \link{algorithms} and
\code{\link{kmeans}} work on data of any size.

Errors have the class \code{oarlock_error}, and also \code{oarlock_input_error} if the arguments or
the data are at fault. Some name a flag of the \command{oarlock} command, such as
\option{--weight}, which here is the argument of that name.
}
\examples{
available_cores()
}
