\name{algorithms}
\alias{algorithms}
\alias{betweenness}
\alias{bfs}
\alias{cc}
\alias{cdlp}
\alias{degree}
\alias{kcore}
\alias{lcc}
\alias{leiden}
\alias{pagerank}
\alias{scc}
\alias{sssp}
\alias{triangles}
\title{Graph algorithms}
\description{
Each of these gives a value for every vertex of a \code{\link{graph}}.
\describe{
\item{\code{betweenness}}{The shortest paths through the vertex, not normalised.}
\item{\code{bfs}, \code{sssp}}{The number of edges, or the least sum of weights, on the way from
  the nearest source. It is \code{Inf} where there is no way.}
\item{\code{cc}, \code{scc}}{The lowest id in the vertex's weak or strong component.}
\item{\code{cdlp}}{The id that labels its community after label propagation.}
\item{\code{degree}}{The number of its edges, or the sum of their weights.}
\item{\code{kcore}}{Its core number, ignoring direction and loops.}
\item{\code{lcc}}{Its local clustering coefficient, as LDBC Graphalytics defines it.}
\item{\code{leiden}}{The lowest id in its community. The report has the \code{modularity}.}
\item{\code{pagerank}}{Its rank. The ranks add up to 1.}
\item{\code{triangles}}{The triangles at it, ignoring direction and loops.}
}
}
\usage{
betweenness(g, source = NULL, samples = NULL, seed = NULL, ...)
bfs(g, source = NULL, target = NULL, depth = NULL, ...)
cc(g, ...)
cdlp(g, iterations = NULL, ...)
degree(g, direction = NULL, weighted = FALSE, ...)
kcore(g, ...)
lcc(g, ...)
leiden(g, resolution = NULL, seed = NULL, iterations = NULL, weighted = NULL,
       unweighted = isFALSE(weighted), ...)
pagerank(g, source = NULL, iterations = NULL, damping = NULL, tolerance = NULL,
         weighted = FALSE, ...)
scc(g, ...)
sssp(g, source = NULL, target = NULL, depth = NULL, ...)
triangles(g, ...)
}
\arguments{
\item{g}{A \code{\link{graph}}.}
\item{source}{Ids. A search starts from them, by default from the lowest id. \code{betweenness}
  counts only the paths from them, and the walk of \code{pagerank} jumps only to them.}
\item{target}{An id at which the search stops. The report then has the \code{path} to it.}
\item{depth}{The search goes no further than this.}
\item{samples}{Estimate from so many random sources.}
\item{seed}{For the algorithm's own random numbers, which \code{set.seed} does not affect.}
\item{iterations}{The number of iterations.}
\item{direction}{\code{"out"}, \code{"in"} or \code{"both"}.}
\item{weighted}{Use the weights, which the graph must have.}
\item{unweighted}{Ignore the weights, which \code{leiden} otherwise uses if there are any.}
\item{resolution}{A higher one gives smaller communities. The default is 1.}
\item{damping}{The chance that the walk follows an edge. The default is 0.85.}
\item{tolerance}{Stop once the ranks change by less than this.}
\item{...}{\code{memory}, \code{threads} and \code{quiet}, in place of the graph's. With
  \code{output}, a path, the values go to that file and are not held; \code{force = TRUE} lets it
  replace a file that Oarlock did not write.}
}
\value{
A data frame with a row for each vertex, in the order of the ids. Its columns are \code{id} and the
value, and its attribute \code{report} is a list of what \command{oarlock graph --json} would print.
With \code{output}, only that report is returned, invisibly.
}
\examples{
g <- graph(data.frame(
  from = c("ann", "bob", "cy", "cy", "eve"),
  to = c("bob", "cy", "ann", "dee", "fay")
))
pagerank(g)
cc(g)
attr(bfs(g, "ann", target = "dee"), "report")$path
}
