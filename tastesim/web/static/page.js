// Everything on the page works without scripts too. With them, it updates in place.
import "./changes.js";
import "./forms.js";
import "./polling.js";
import "./signin.js";
import "./stars.js";
import "./suggest.js";
