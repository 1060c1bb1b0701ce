"""What an audit or a rebuilt paper found, laid out once for the page, the terminal and HTML."""
