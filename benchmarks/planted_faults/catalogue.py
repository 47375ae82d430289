"""Every fault, by batch and by kind."""

from planted_faults import common_faults, subtle_faults, subtle_value_faults

BATCHES = {"common": common_faults.KINDS, "subtle": subtle_faults.KINDS | subtle_value_faults.KINDS}
FAULTS = {
    fault.name: fault for kinds in BATCHES.values() for group in kinds.values() for fault in group
}
