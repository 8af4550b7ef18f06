# R's side of bench/surveys.ts. Usage: surveys.R FOLDER PENGUINS.csv
# Chile is FLACSO's survey, from carData. The personality items are the SAPA project's, from psych.
arguments <- commandArgs(trailingOnly = TRUE)
save <- function(table, name) write.csv(table, file.path(arguments[1], paste0(name, ".csv")), row.names = FALSE)

penguins <- read.csv(arguments[2], stringsAsFactors = TRUE, na.strings = c("NA", ""))
tables <- list(penguins = penguins[names(penguins) != "year"], chile = carData::Chile)
for (name in names(tables)) {
  whole <- na.omit(tables[[name]])
  whole[] <- lapply(whole, function(column) if (is.factor(column)) column else as.numeric(column))
  save(whole, name)
  save(FactoMineR::FAMD(whole, ncp = 5, graph = FALSE)$ind$coord, paste0(name, "-famd"))
  for (seed in 1:5) {
    set.seed(seed)
    gappy <- whole
    gappy[matrix(runif(prod(dim(whole))) < 0.1, nrow(whole))] <- NA
    save(gappy, paste0(name, "-gaps", seed))
    for (k in 2:6) save(missMDA::imputeFAMD(gappy, ncp = k)$completeObs, paste0(name, "-missmda", seed, "-", k))
  }
}

items <- na.omit(psych::bfi[1:25])
save(items, "personality")
axes <- prcomp(items, scale. = TRUE)
save(unclass(varimax(axes$rotation[, 1:5] %*% diag(axes$sdev[1:5]))$loadings), "personality-varimax")
