"""`plangate eval`: how well a model does on a file of requests, in a throwaway sandbox."""
