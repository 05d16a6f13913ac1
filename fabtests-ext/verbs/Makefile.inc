EXTRA_DIST += util/verbs-rig util/verbs-rig-init util/verbs-rig-guest
