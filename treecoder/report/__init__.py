"""Results as one HTML file that a person can review, and that makes no network request."""

from treecoder.report.page import page_html, write_report
from treecoder.report.results import read_results

__all__ = ["page_html", "read_results", "write_report"]
