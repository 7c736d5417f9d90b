# Times leaps on the best subset of every size: `Rscript leaps.R JOB.json RESULT`, with the data on standard input.
# The formats are described in src/bench/peers.rs. Only the search is timed, and not the coefficients.

for (package in c("leaps", "jsonlite")) {
  if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)
}
arguments <- commandArgs(trailingOnly = TRUE)
spec <- fromJSON(arguments[1])

input <- file("stdin", "rb")
y <- readBin(input, "double", spec$rows)
folds <- readBin(input, "integer", spec$rows)
x <- matrix(readBin(input, "double", spec$rows * spec$columns), spec$rows)
close(input)
colnames(x) <- paste0("x", seq_len(spec$columns))

times <- c()
while (length(times) < spec$most_runs && sum(times) < spec$repeat_seconds) {
  start <- Sys.time()
  search <- regsubsets(x, y, nvmax = spec$columns, really.big = TRUE)
  times <- c(times, as.double(Sys.time() - start, units = "secs"))
}

table <- sapply(coef(search, seq_len(spec$columns)), function(fit) {
  values <- fit[c("(Intercept)", colnames(x))]
  c(0, 0, replace(values, is.na(values), 0))
})
writeBin(c(min(times), as.vector(table)), arguments[2])
