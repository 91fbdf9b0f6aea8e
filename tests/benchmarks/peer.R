# Rscript peer.R INPUT K
arguments <- commandArgs(trailingOnly = TRUE)
k <- as.integer(arguments[2])
variances <- prcomp(data.table::fread(arguments[1], nThread = parallel::detectCores()), rank. = k, retx = FALSE)$sdev^2
cat("[", paste(format(variances[1:k] / sum(variances), digits = 15), collapse = ","), "]\n")
