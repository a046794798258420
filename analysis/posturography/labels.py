"""Display labels for the identifiers in a result, shared by the pages and the command."""

# Any other family is a name that the clinic gave, and is shown as it is.
DEVICE_FAMILIES = {
    "amti": "AMTI",
    "bertec": "Bertec",
    "c3d": "C3D",
    "kistler": "Kistler",
    "neurocom": "NeuroCom",
    "qualisys": "Qualisys",
    "unknown": "unnamed device",
    "vicon": "Vicon",
    "wii": "Wii Balance Board",
}

AXES = {"ml": "Side to side", "ap": "Fore-aft"}

STATES = {"complete": "Complete", "stopped": "Stopped early", "fall": "Fall", "unusable": "Unusable"}

RATIOS = {"som": "Somatosensory", "vis": "Visual", "vest": "Vestibular", "pref": "Visual preference"}

PATTERNS = {
    "none": "No condition is below its limit",
    "vestibular": "Vestibular pattern",
    "surface_dependent": "Surface-dependent pattern",
    "vision_dependent": "Vision-dependent pattern",
    "visual_preference": "Visual preference pattern",
    "vestibular_with_preference": "Vestibular pattern with visual preference",
    "mixed": "Mixed pattern",
    "inconsistent": "Inconsistent: consider repeating",
}

DIAGNOSES = {
    "normal": "Normal balance",
    "imbalance": "Imbalance",
    "tbi": "Traumatic brain injury",
    "uvw_right": "Right vestibular weakness",
}

# id: (name, unit)
MEASURES = {
    "path_length_cm": ("Path length", "cm"),
    "mean_velocity_cm_s": ("Mean velocity", "cm/s"),
    "ellipse_area_cm2": ("95% prediction ellipse", "cm²"),
    "velocity_ml_cm_s": ("Velocity, side to side", "cm/s"),
    "velocity_ap_cm_s": ("Velocity, fore-aft", "cm/s"),
    "rms_ml_cm": ("RMS, side to side", "cm"),
    "rms_ap_cm": ("RMS, fore-aft", "cm"),
    "range_ml_cm": ("Range, side to side", "cm"),
    "range_ap_cm": ("Range, fore-aft", "cm"),
    "mean_frequency_ml_hz": ("Mean frequency, side to side", "Hz"),
    "mean_frequency_ap_hz": ("Mean frequency, fore-aft", "Hz"),
    "median_frequency_ml_hz": ("Median frequency, side to side", "Hz"),
    "median_frequency_ap_hz": ("Median frequency, fore-aft", "Hz"),
}

TRACKING_FEATURES = {
    "time_on_target_s": ("Time on target", "s"),
    "approaches": ("Approaches", ""),
    "saccade_delay_ms": ("Mean saccade delay", "ms"),
    "form_factor_ml": ("Form factor, side to side", "1/cm²"),
    "form_factor_ap": ("Form factor, fore-aft", "1/cm²"),
}
