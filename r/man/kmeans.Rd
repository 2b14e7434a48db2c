\name{kmeans}
\alias{kmeans}
\alias{predict.oarlock_kmeans}
\alias{as.data.frame.oarlock_kmeans}
\alias{print.oarlock_kmeans}
\title{K-means on all cores, for points of any number}
\description{
Lloyd's algorithm, started by k-means++ or from given centres. It takes the first four arguments of
\code{\link[stats]{kmeans}}, which it masks, and its result has the same parts.
}
\usage{
kmeans(x, centers, iter.max = NULL, nstart = NULL, metric = NULL, seed = NULL,
       tolerance = NULL, ...)

\method{predict}{oarlock_kmeans}(object, newdata, ...)
}
\arguments{
\item{x, newdata}{A data frame or a matrix of numbers, a \code{\link{big_array}}, or the paths of
  files. Columns that have names are matched to the centres' by those.}
\item{centers}{The number of clusters, or the starting centres as rows.}
\item{iter.max}{The most iterations. The default is 300.}
\item{nstart}{Run from so many seeds, and keep the best result.}
\item{metric}{\code{"euclidean"}, the default, or \code{"cosine"}.}
\item{seed}{For k-means++. The default is 1, whatever \code{set.seed} was given.}
\item{tolerance}{Stop once the centres move less than this, relative to the points' variance. The
  default is 0.0001; with 0 it goes on until no point changes its cluster.}
\item{object}{A result of \code{kmeans}.}
\item{...}{\code{memory}, \code{threads} and \code{quiet}, as for \code{\link{graph}}; and for
  files, flags such as \code{columns = c("x", "y")}.}
}
\value{
\code{kmeans} returns a list with the parts \code{cluster}, \code{centers}, \code{totss},
\code{withinss}, \code{tot.withinss}, \code{betweenss}, \code{size}, \code{iter} and
\code{ifault}; each point's
\code{distance} from its centre; and the \code{report} that \command{oarlock kmeans --json} would
print. Under the cosine metric, the sums are of 1 minus the cosine.

\code{predict} and \code{as.data.frame} return a data frame of each point's \code{cluster} and
\code{distance}.
}
\examples{
fit <- kmeans(iris[1:4], 3, nstart = 5)
fit
table(fit$cluster, iris$Species)
predict(fit, iris[c(1, 51, 101), ])
}
