\name{share}
\alias{share}
\title{Give workers data without copying it}
\description{
Copies \code{x} into shared memory, once. The result is an ordinary object to R, but workers of
\pkg{parallel}, \pkg{foreach} and \pkg{future} on the same host get a reference to it, and all read
the same memory.
}
\usage{
share(x)
}
\arguments{
\item{x}{A vector, matrix or array of numbers, logicals or raw bytes; a factor; or a list or data
  frame of up to 10,000 of those. Text in a list, and attributes such as names, are still copied to each worker.}
}
\details{
Write \code{x <- share(x)}, so that the original can be freed. The memory is in a file without a
name, which goes with the last process that holds it, however that ends.

Assigning to an element changes only that object, and takes memory only for the pages that it
touches. A changed object is sent with its elements, until it is shared again.

\code{saveRDS} and \code{save} write the elements, so nothing that you save depends on this
session. \code{serialize} to a socket or to a raw vector gives the reference, which is an error to
use on another host, or after the object has gone. What a worker has shared comes back to its
master as a copy.

Older versions of \pkg{future} count a shared or big array at its full size, so raise their option
\code{future.globals.maxSize}.
}
\value{An object that is identical to \code{x}.}
\seealso{\code{\link{big_array}}, for data larger than memory and for several hosts.}
\examples{
x <- share(matrix(rnorm(1e6), ncol = 4))
length(serialize(x, NULL))

workers <- parallel::makeCluster(2)
parallel::parSapply(workers, 1:4, function(j, data) sd(data[, j]), data = x)
parallel::stopCluster(workers)
}
