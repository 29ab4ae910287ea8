"""Connects to Elasticsearch or OpenSearch over HTTP."""
