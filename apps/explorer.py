"""The dashboard, for `panel serve apps/explorer.py --address 127.0.0.1`."""

import frugalfit as ff

ff.Explorer().servable()
