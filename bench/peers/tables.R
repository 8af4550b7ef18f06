# Prints a table from an R package as CSV without a header: `Rscript tables.R NAME`.
name <- commandArgs(trailingOnly = TRUE)
packaged <- function(table) get(data(list = table, package = "mlbench", envir = environment()))
x <- switch(name,
  # Codes 1 to 3 are yea, and 4 to 6 nay.
  senate = array(rep(c(1, 0), each = 3)[match(pscl::s109$votes, 1:6)], dim(pscl::s109$votes)),
  ability = psychTools::ability,
  personality = psychTools::bfi[, 1:25],
  satellite = packaged("Satellite")[, 1:36],
  letters = packaged("LetterRecognition")[, -1],
  shuttle = packaged("Shuttle")[, 1:9],
  vehicles = packaged("Vehicle")[, 1:18],
  dna = data.matrix(packaged("DNA")[, 1:180]) - 1,
  genes = dslabs::tissue_gene_expression$x,
  movielens = dslabs::movielens[, c("userId", "movieId", "rating")]
)
write.table(x[rowSums(!is.na(x)) > 0, ], sep = ",", na = "", row.names = FALSE, col.names = FALSE)
