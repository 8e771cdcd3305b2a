"""The daily study as a careful quant writes it without Factorglass. It shares no code with the product."""
