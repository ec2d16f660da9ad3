"""One short Streamlit script for each page of the app."""
