from .selection import frequencies as frequencies
from .selection import frequencies_table as frequencies_table
from .selection import utility_by_cutoff as utility_by_cutoff
from .selection import utility_by_cutoff_table as utility_by_cutoff_table
from .selection import utility_by_size as utility_by_size
from .selection import utility_by_size_table as utility_by_size_table
