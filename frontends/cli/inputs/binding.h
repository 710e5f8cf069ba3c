// Decides which of the offered arrays goes to which parameter.

#ifndef TENON_CLI_BINDING_H
#define TENON_CLI_BINDING_H

#include "cli/inputs/offers.h"

// An offer for each parameter; the caller frees the list. Exits where the choice is open, and where
// a parameter has none, unless `allows_gaps`: then its entry is NULL.
const Offer **bind_offers(const Offers *offers, const tenon_program *program, bool allows_gaps);

#endif
