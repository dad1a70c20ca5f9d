#include "engine/tensor/dims.h"
