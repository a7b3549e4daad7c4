// On the page that a preview shows when it got no cookie. In a frame, the desktop opens a tab instead.
if (parent !== window) {
  document.documentElement.style.visibility = "hidden";
  parent.postMessage({ choir: "cookieless" }, "*");
}

export {};
