# Faults that were written after the rules, and are scored apart. The top of faults.yaml describes the format.
