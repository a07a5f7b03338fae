//! Turns what users saved or pasted into evidence. Nothing here judges it.
