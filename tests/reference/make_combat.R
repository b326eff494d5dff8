# Writes combat_*.tsv: simulated batches, and what sva's ComBat makes of them.
# Run from this folder: Rscript make_combat.R
set.seed(1)
batch <- rep(c("a", "b", "c"), c(9, 6, 5))
x <- matrix(rnorm(40 * 20, 8), 40) * c(a = 1, b = 1.4, c = 0.8)[rep(batch, each = 40)]
x <- round(x + matrix(rnorm(40 * 3), 40)[, factor(batch)], 3)
x[1, batch == "b"] <- 2  # constant within a batch
save_table <- function(values, name) {
  write.table(round(values, 8), paste0("combat_", name, ".tsv"), sep = "\t", quote = FALSE,
              row.names = FALSE, col.names = batch)
}
save_table(x, "input")
save_table(sva::ComBat(x, batch), "plain")
save_table(sva::ComBat(x, batch, ref.batch = "a"), "reference")
