"""Where mutants come from: patches, and automatic operators."""
