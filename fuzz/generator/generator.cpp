#include "fuzz/generator/generator.h"
