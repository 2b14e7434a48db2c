// Starts a job's ranks on this host.
#pragma once
