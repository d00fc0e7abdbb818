"""Generated code of the findling.v1 protos."""
