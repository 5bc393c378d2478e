// The package's worker, in which a test can also run code. No driver can do that in Firefox.

import "/bindings-wasm/browser/lib/worker.js";

const channel = new BroadcastChannel(self.name);
const answer = channel.postMessage.bind(channel);
channel.onmessage = ({ data: { code, args } }) => answer(new Function(`return ${code}`)()(...args));
