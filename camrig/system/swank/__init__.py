"""A surveillance server after Sean Leonard's "Swank" (MIT 6.033 design project, 2004)."""
