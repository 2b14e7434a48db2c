\name{graph}
\alias{graph}
\alias{print.oarlock_graph}
\title{Open a graph}
\description{
Imports edges into a dataset on disk, and opens that for the \link{algorithms}. The graph may be
larger than memory. Its edges stay in memory between calls, as far as \code{memory} holds them.
}
\usage{
graph(edges, vertices = NULL, ..., dataset = NULL, memory = NULL, threads = NULL,
      quiet = FALSE)
}
\arguments{
\item{edges}{A data frame; a matrix with a row for each edge; or the paths of files or of a
  dataset. The columns of the ends and the weights are found by their names, or else by their
  order. Ids are whole numbers, text or factors.}
\item{vertices}{More ids, which need not have an edge. Beside files of edges, it is a path too.}
\item{...}{The flags of \command{oarlock graph import}, such as \code{directed = FALSE},
  \code{from = "payer"}, \code{to = "payee"}, \code{weight = "amount"} or \code{weight = FALSE},
  \code{duplicates = "sum"} and \code{separator = ";"}.}
\item{dataset}{A folder in which to keep the import. By default, files are imported into Oarlock's
  cache folder once, and a data frame's import lasts as long as the graph.}
\item{memory}{The budget, in bytes or as a size such as \code{"2G"}. The default is a safe share
  of what is free. The ids and the results that R holds are beside it.}
\item{threads}{By default, \code{\link{available_cores}()}.}
\item{quiet}{Whether to leave out the messages about what was guessed, and the progress bar.}
}
\value{
A graph, which can be sent to workers on the same host. Its \code{path} is that of the dataset, and
its \code{info} is a list with the numbers of \code{vertices} and \code{edges}. Saving it saves only
the path, so give a \code{dataset} to a graph that should outlast the session.

Ids that are numbers come back as integers if they fit, as doubles up to \eqn{2^{53}}{2^53}, and as
text beyond that.

\pkg{igraph} has functions of the same names, so write \code{oarlock::graph} where both are attached.
}
\examples{
payments <- data.frame(payer = c(1, 2, 2), payee = c(2, 3, 1), amount = c(5, 20, 7))
g <- graph(payments, from = "payer", to = "payee", weight = "amount")
g
sssp(g, 1)

path <- tempfile(fileext = ".csv")
write.csv(payments, path, row.names = FALSE)
degree(graph(path, weight = FALSE, undirected = TRUE, dataset = tempfile()))
}
