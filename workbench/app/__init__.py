"""The Streamlit shell, and the parts that pages share."""
