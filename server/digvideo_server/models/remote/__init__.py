"""A chat model that another server runs, behind the OpenAI API. docs/models.md lists how those differ."""
