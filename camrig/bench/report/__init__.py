"""`report.html`: a run on one page that works offline."""
