\name{available_cores}
\alias{available_cores}
\title{The processors that this process should use}
\description{
The least of what the affinity mask, the container's quota and the scheduler's allocation allow.
Under \command{oarlock run} it is the rank's share. The package's loops and algorithms use this
many threads, and it suits \code{makeCluster} and \code{mc.cores}.
}
\usage{
available_cores()
}
\details{
In a worker of \pkg{parallel}, \pkg{foreach} or \pkg{future} it is 1, since the other workers need
the rest. The option \code{oarlock.threads} sets another number, except in a forked worker.
}
\value{An integer.}
\examples{
available_cores()
}
