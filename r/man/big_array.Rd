\name{big_array}
\alias{big_array}
\alias{read_rows}
\alias{write_npy}
\title{A vector or matrix in a file of any size}
\description{
\code{big_array} opens a NumPy \file{.npy} file as an ordinary vector, matrix or array, without
loading it. Workers of \pkg{parallel}, \pkg{foreach} and \pkg{future} get only its path.

\code{read_rows} gives what \code{x[rows, , drop = FALSE]} does, but asks the disk for all of the
rows at once, where R asks for one element after another.

\code{write_npy} writes such a file. It appears whole or not at all.
}
\usage{
big_array(path, memory = NULL)

read_rows(x, rows)

write_npy(x, path, by_rows = FALSE, force = FALSE)
}
\arguments{
\item{path}{The file.}
\item{memory}{What each process may hold of it, in bytes or as a size such as \code{"512M"}. The
  default is about 4\% of the free memory, so that several workers can each fill it.}
\item{x}{A matrix. For \code{write_npy}, also a vector or array. Names are not written.}
\item{rows}{Row numbers, from 1.}
\item{by_rows}{Whether to keep each row together, as NumPy does by default. That suits random rows
  and \code{\link{kmeans}}; R's own order suits everything else.}
\item{force}{Whether to replace a file that Oarlock did not write.}
}
\details{
Indexing, \code{sum}, \code{mean}, \code{min} and \code{max} read through a cache inside
\code{memory}. Code that asks for a pointer to all of the elements, as \code{colMeans},
\code{\%*\%} and Rcpp do, gets a mapping of the file, whose pages the kernel holds and evicts. That
object reads through the mapping from then on. \code{print} is such code, and goes through all of
the elements, so look at a large array with \code{head}.

A mapping needs R's own layout: doubles, 32-bit integers or complex doubles, in column order. Any
other file is first converted into Oarlock's cache folder, once and with a note. That also happens
when a matrix that is stored by rows, and does not fit in \code{memory}, is read column after
column.

Assigning to an element changes only that object, and never the file. A changed object is
serialised with its elements, and an unchanged one as a reference, also by \code{saveRDS} unless
the file is in \code{tempdir()}. If the file is then written again, using the reference is an error.
\code{x[, ]} loads a matrix into ordinary memory. Replace a file that is open by renaming
another over it, as \code{write_npy} does: as with any mapping, cutting the file short under it
ends R.

Booleans become logicals. Integers of up to 32 bits become integers, among which the lowest 32-bit
one is \code{NA}. Unsigned 32-bit and all 64-bit integers become doubles, and reading one beyond
\eqn{2^{53}}{2^53} is an error. \code{NA} and \code{NaN} both survive a round trip. Raw
bytes are written as 8-bit integers.

Older versions of \pkg{future} need a higher \code{future.globals.maxSize}; see \code{\link{share}}.
}
\value{
\code{big_array} returns a vector, with \code{dim} if the file has several axes. \code{read_rows}
returns a matrix in memory. \code{write_npy} returns \code{path}, invisibly.
}
\seealso{\code{\link{share}}}
\examples{
path <- write_npy(matrix(rnorm(1e5), ncol = 10), tempfile(fileext = ".npy"))
x <- big_array(path, memory = "16M")
dim(x)
mean(x[, 3])
read_rows(x, c(9000, 17))
length(serialize(x, NULL))
}
