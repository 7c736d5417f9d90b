# What the R scripts share: reading a job and its data, and timing it.
# The formats are described in src/bench/peers.rs.

need <- function(packages) {
  for (package in packages) {
    if (!suppressMessages(require(package, character.only = TRUE, quietly = TRUE))) quit(status = 3)
  }
}

need("jsonlite")
spec <- fromJSON(arguments[1], simplifyMatrix = FALSE)

# A CSV file of numbers, by the fastest way that R itself has.
read_file <- function() {
  names <- scan(spec$file, "", nlines = 1, sep = ",", quiet = TRUE)
  cells <- matrix(scan(spec$file, skip = 1, sep = ",", quiet = TRUE), ncol = length(names), byrow = TRUE)
  list(x = cells[, startsWith(names, "x")], y = cells[, 1], folds = if ("fold" %in% names) cells[, 2] + 1)
}

read_data <- function() {
  if (!is.null(spec$file)) return(read_file())
  input <- file("stdin", "rb")
  on.exit(close(input))
  y <- drop(matrix(readBin(input, "double", spec$rows * spec$responses), spec$rows))
  weights <- if (spec$weighted) readBin(input, "double", spec$rows)
  offset <- if (spec$exposed) readBin(input, "double", spec$rows)
  folds <- readBin(input, "integer", spec$rows) + 1L
  if (is.null(spec$stored)) {
    x <- readBin(input, "double", as.double(spec$rows) * spec$columns)
    dim(x) <- c(spec$rows, spec$columns)
  } else {
    starts <- readBin(input, "integer", spec$columns + 1)
    rows <- readBin(input, "integer", spec$stored)
    values <- readBin(input, "double", spec$stored)
    x <- new("dgCMatrix", p = starts, i = rows, x = values, Dim = c(spec$rows, spec$columns))
  }
  list(x = x, y = y, weights = weights, offset = offset, folds = folds)
}

# Times `solve`, and writes the best time and then `tabulate` of its result, which has a column for each model.
serve <- function(solve, tabulate) {
  times <- c()
  while (length(times) < spec$most_runs && sum(times) < spec$repeat_seconds) {
    # Short runs leave little garbage, and a collection takes longer than they do.
    if (spec$most_runs > 1 && (length(times) == 0 || min(times) > 0.1)) gc()
    start <- Sys.time()
    result <- solve()
    times <- c(times, as.double(Sys.time() - start, units = "secs"))
  }
  writeBin(c(min(times), as.vector(tabulate(result))), arguments[2])
}
