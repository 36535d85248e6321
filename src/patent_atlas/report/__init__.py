"""Self-contained HTML reports, with their workbooks and charts."""
