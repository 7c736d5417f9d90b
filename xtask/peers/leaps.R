# Times leaps on a subset of every size: `Rscript leaps.R JOB.json RESULT`, with the data on standard input.
# Only the search is timed, and not the coefficients.

arguments <- commandArgs(trailingOnly = TRUE)
source(file.path(dirname(arguments[1]), "job.R"))
need("leaps")

data <- read_data()
x <- data$x
colnames(x) <- paste0("x", seq_len(spec$columns))
method <- c(subset = "exhaustive", forward = "forward")[[spec$job]]

serve(
  function() regsubsets(x, data$y, nvmax = spec$columns, method = method, really.big = TRUE),
  function(search) {
    sapply(coef(search, seq_len(spec$columns)), function(fit) {
      values <- fit[c("(Intercept)", colnames(x))]
      c(0, 0, replace(values, is.na(values), 0))
    })
  }
)
