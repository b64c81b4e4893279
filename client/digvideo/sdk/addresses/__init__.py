"""Videos at http(s):// and s3:// addresses. The client fetches them, so a server never reaches out."""
