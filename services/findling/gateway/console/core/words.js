// Numbers and messages as people read them.

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const duration = (ms) =>
  ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`;

export const stem = (name) => name.replace(/(?<=.)\.\w+$/, "");

/** The gateway's messages begin in lower case, or with a name, which must stay as it is. */
export function sentence(message) {
  const text = /^(the|there|this|its?|an?|no|give) /.test(message)
    ? message[0].toUpperCase() + message.slice(1)
    : message;
  return text.endsWith(".") ? text : `${text}.`;
}

/** `name`, or else the first of "name 2", "name 3" and so on that is not taken. */
export function unused(name, taken) {
  let free = name;
  for (let number = 2; taken.includes(free); number++) free = `${name} ${number}`;
  return free;
}
