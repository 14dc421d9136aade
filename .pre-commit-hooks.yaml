- id: glmsym-check
  name: glmsym check
  description: Find the wrong formulas in notes on exponential families and GLMs.
  entry: glmsym check
  language: python
  files: (?i)\.(md|markdown|mdx|qmd|rmd|rmarkdown|tex|ltx|rnw|ipynb|txt)$
  # One run sees a document together with the files that it includes.
  require_serial: true
