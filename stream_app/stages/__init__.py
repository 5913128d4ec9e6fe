"""The work itself, as steps that know nothing of Faust. A worker runs them for ever, `load` until done."""
