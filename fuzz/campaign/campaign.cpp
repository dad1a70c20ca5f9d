#include "fuzz/campaign/campaign.h"
